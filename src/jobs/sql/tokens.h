/* SQL text as SQLite's tokens, which can be edited and written out again. */
#pragma once

#include "base/arena.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,   /* a keyword or a bare name */
    TOKEN_QUOTED, /* a name in "", `` or [] */
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_BLOB,
    TOKEN_PARAMETER,
    TOKEN_SYMBOL,
} TokenKind;

typedef struct {
    TokenKind kind;
    Slice text;
    size_t closer; /* for "(": the position of its ")", or of the end */
    /* Edits, each NULL for none. */
    const char *before;
    const char *replacement;
    const char *after;
} Token;

typedef struct {
    Token *items; /* `count` of them, and then a TOKEN_END */
    size_t count;
    bool is_balanced; /* in its parentheses */
} Tokens;

/* Takes any text. The tokens point into it. */
Tokens tokens_of(const char *sql, Arena *arena);
/* Whether it is one of the space-separated keywords or symbols, in any letter case. */
bool token_is(const Token *token, const char *choices);
/* Without its quotes. */
const char *token_value(const Token *token, Arena *arena);
/* The text with its edits. */
const char *tokens_write(const Tokens *tokens, Arena *arena);

/* `name` in double quotes. */
const char *sql_quote_name(const char *name, Arena *arena);
