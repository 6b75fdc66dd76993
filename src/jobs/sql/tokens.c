#include "jobs/sql/tokens.h"

#include "base/text.h"

static bool is_name_byte(char byte) {
    uint8_t value = (uint8_t)byte;
    return value >= 0x80 || is_digit(value) || (uint8_t)((value | 0x20) - 'a') < 26 ||
           byte == '_' || byte == '$';
}

static const char *skip_spaces_and_comments(const char *at) {
    for (;;) {
        at += strspn(at, " \t\n\f\r");
        if (strncmp(at, "--", 2) == 0) {
            at += strcspn(at, "\n");
        } else if (strncmp(at, "/*", 2) == 0) {
            const char *end = strstr(at + 2, "*/");
            at = end == NULL ? at + strlen(at) : end + 2;
        } else if (strncmp(at, "\xEF\xBB\xBF", 3) == 0) {
            at += 3;
        } else {
            return at;
        }
    }
}

static const char *end_of_name(const char *at) {
    while (is_name_byte(*at)) {
        at++;
    }
    return at;
}

/* A doubled quote stands for itself. */
static const char *end_of_quoted(const char *at) {
    int quote = *at == '[' ? ']' : *at;
    do {
        at = strchrnul(at + 1, quote);
        at += *at != '\0';
    } while (*at == quote && quote != ']');
    return at;
}

static const char *end_of_number(const char *at) {
    bool is_hex = at[0] == '0' && (at[1] | 0x20) == 'x';
    for (at++; is_name_byte(*at) || *at == '.' ||
               (!is_hex && (*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e');) {
        at++;
    }
    return at;
}

static const char *end_of_symbol(const char *at) {
    static const char *const long_symbols[] = {"->>", "->", "||", "<<", ">>",
                                               "<=",  ">=", "<>", "!=", "=="};
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++) {
        if (strncmp(at, long_symbols[i], strlen(long_symbols[i])) == 0) {
            return at + strlen(long_symbols[i]);
        }
    }
    return at + 1;
}

static Token token_between(TokenKind kind, const char *start, const char *end) {
    return (Token){.kind = kind, .text = slice_of(start, (size_t)(end - start))};
}

static Token token_at(const char *at) {
    if (*at == '\0') {
        return token_between(TOKEN_END, at, at);
    }
    if (strchr("'\"`[", *at) != NULL) {
        return token_between(*at == '\'' ? TOKEN_STRING : TOKEN_QUOTED, at, end_of_quoted(at));
    }
    if ((*at | 0x20) == 'x' && at[1] == '\'') {
        return token_between(TOKEN_BLOB, at, end_of_quoted(at + 1));
    }
    if (is_digit((uint8_t)at[*at == '.'])) {
        return token_between(TOKEN_NUMBER, at, end_of_number(at));
    }
    if (strchr("?:@$#", *at) != NULL) {
        return token_between(TOKEN_PARAMETER, at, end_of_name(at + 1));
    }
    return is_name_byte(*at) ? token_between(TOKEN_WORD, at, end_of_name(at))
                             : token_between(TOKEN_SYMBOL, at, end_of_symbol(at));
}

/* While a "(" is open, its `closer` links to the open one around it. */
static void pair_parentheses(Tokens *tokens) {
    size_t open = SIZE_MAX;
    tokens->is_balanced = true;
    for (size_t i = 0; i < tokens->count || open != SIZE_MAX; i += i < tokens->count) {
        Token *token = &tokens->items[i];
        if (token_is(token, "(")) {
            token->closer = open;
            open = i;
        } else if (token_is(token, ")") || token->kind == TOKEN_END) {
            tokens->is_balanced &= open != SIZE_MAX && token->kind != TOKEN_END;
            if (open != SIZE_MAX) {
                size_t outer = tokens->items[open].closer;
                tokens->items[open].closer = i;
                open = outer;
            }
        }
    }
}

Tokens tokens_of(const char *sql, Arena *arena) {
    Tokens tokens = {0};
    size_t capacity = 0;
    for (const char *at = sql;; tokens.count++) {
        Token token = token_at(skip_spaces_and_comments(at));
        tokens.items = arena_grow(arena, tokens.items, &capacity, tokens.count + 1, sizeof token);
        tokens.items[tokens.count] = token;
        if (token.kind == TOKEN_END) {
            break;
        }
        at = (const char *)token.text.data + token.text.size;
    }
    pair_parentheses(&tokens);
    return tokens;
}

bool token_is(const Token *token, const char *choices) {
    if (token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL) {
        return false;
    }
    while (*choices != '\0') {
        size_t size = strcspn(choices, " ");
        if (text_equal_ignoring_case(token->text, slice_of(choices, size))) {
            return true;
        }
        choices += size + (choices[size] == ' ');
    }
    return false;
}

const char *token_value(const Token *token, Arena *arena) {
    char *text = arena_copy(arena, token->text);
    if (token->kind == TOKEN_QUOTED || token->kind == TOKEN_STRING) {
        char quote = text[0];
        size_t size = 0;
        for (size_t i = 1; i + 1 < token->text.size; i++) {
            text[size++] = text[i];
            i += text[i] == quote && quote != '[';
        }
        text[size] = '\0';
    }
    return text;
}

const char *tokens_write(const Tokens *tokens, Arena *arena) {
    Buffer out = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (i > 0) {
            buffer_append_slice(
                &out, slice_between(token[-1].text.data + token[-1].text.size, token->text.data));
        }
        if (token->before != NULL) {
            buffer_append_format(&out, " %s", token->before);
        }
        buffer_append_slice(&out, token->replacement == NULL ? token->text
                                                             : slice_of_string(token->replacement));
        if (token->after != NULL) {
            buffer_append_string(&out, token->after);
        }
    }
    const char *text = arena_string(arena, buffer_string(&out));
    buffer_free(&out);
    return text;
}

const char *sql_quote_name(const char *name, Arena *arena) {
    char *quoted = arena_zeroed(arena, 2 * strlen(name) + 3, 1);
    char *out = quoted;
    *out++ = '"';
    for (; *name != '\0'; name++) {
        if (*name == '"') {
            *out++ = '"';
        }
        *out++ = *name;
    }
    *out = '"';
    return quoted;
}
