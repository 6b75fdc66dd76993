#include "base/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/file.h"
#include "base/logging.h"

enum { PEM_MAX_BYTES = 1 << 20 };

const char *tls_take_failure(void) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason != NULL ? reason : "no reason given";
}

/* Without this OpenSSL would ask at the terminal. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static int refuse_passphrase(char *into, int size, int is_writing, void *was_asked) {
    (void)into, (void)size, (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

static Status use_chain(SSL_CTX *context, BIO *pem, const char *path, Error *error) {
    bool is_encrypted = false;
    X509 *own = PEM_read_bio_X509(pem, NULL, refuse_passphrase, &is_encrypted);
    if (own == NULL) {
        error_set(error, STATUS_USAGE, "%s holds no certificate in PEM form", path);
        return error_hint(error, "it needs a \"-----BEGIN CERTIFICATE-----\" block; `openssl x509 "
                                 "-inform der` and `openssl pkcs12` convert other forms");
    }
    bool is_usable = SSL_CTX_use_certificate(context, own) == 1;
    X509_free(own);
    X509 *issuer;
    while (is_usable &&
           (issuer = PEM_read_bio_X509(pem, NULL, refuse_passphrase, &is_encrypted)) != NULL) {
        is_usable = SSL_CTX_add1_chain_cert(context, issuer) == 1;
        X509_free(issuer);
    }
    if (!is_usable || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
        return error_set(error, STATUS_USAGE, "cannot use the certificates in %s: %s", path,
                         tls_take_failure());
    }
    return STATUS_OK;
}

static Status use_key(SSL_CTX *context, BIO *pem, const char *path, Error *error) {
    bool is_encrypted = false;
    EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, refuse_passphrase, &is_encrypted);
    if (is_encrypted) {
        error_set(error, STATUS_USAGE, "the key in %s needs a passphrase", path);
        return error_hint(error, "remove it with `openssl pkey -in OLD -out NEW`, and let only "
                                 "Varve's account read the new file");
    }
    if (key == NULL) {
        error_set(error, STATUS_USAGE, "%s holds no private key in PEM form", path);
        return error_hint(error, "it needs a \"-----BEGIN PRIVATE KEY-----\" block");
    }
    bool fits = X509_check_private_key(SSL_CTX_get0_certificate(context), key) == 1 &&
                SSL_CTX_use_PrivateKey(context, key) == 1;
    EVP_PKEY_free(key);
    if (!fits) {
        error_set(error, STATUS_USAGE, "the key in %s is not that of the certificate", path);
        return error_hint(error, "the server's own certificate must be the first in its file");
    }
    return STATUS_OK;
}

typedef Status PemUser(SSL_CTX *context, BIO *pem, const char *path, Error *error);

static Status use_file(SSL_CTX *context, const char *path, PemUser *use, Error *error) {
    Buffer text = {0};
    Status status = file_read_all(path, PEM_MAX_BYTES, &text, error);
    if (status == STATUS_OK) {
        BIO *pem = memory_checked(BIO_new_mem_buf(text.data, (int)text.size));
        ERR_clear_error();
        status = use(context, pem, path, error);
        ERR_clear_error();
        BIO_free(pem);
    }
    if (text.data != NULL) {
        OPENSSL_cleanse(text.data, text.size);
    }
    buffer_free(&text);
    return status;
}

static void warn_if_out_of_date(const X509 *certificate, const char *path) {
    bool has_expired = X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0;
    if (has_expired || X509_cmp_current_time(X509_get0_notBefore(certificate)) > 0) {
        logging_write(LOG_LEVEL_WARNING, "tls", "the certificate in %s %s: clients will refuse it",
                      path, has_expired ? "has expired" : "is not valid yet");
    }
}

Status tls_server_context(const char *certificate_path, const char *key_path, SSL_CTX **context,
                          Error *error) {
    SSL_CTX *made = SSL_CTX_new(TLS_server_method());
    if (made == NULL || SSL_CTX_set_min_proto_version(made, TLS1_2_VERSION) != 1 ||
        SSL_CTX_set_cipher_list(made, "ECDHE+AESGCM:ECDHE+CHACHA20") != 1) {
        SSL_CTX_free(made);
        return error_set(error, STATUS_IO, "cannot set up TLS: %s", tls_take_failure());
    }
    /* Both protocols frame their messages, so a cut shows without TLS's closing alert. */
    SSL_CTX_set_options(made, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE |
                                  SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(made, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
    if (use_file(made, certificate_path, use_chain, error) != STATUS_OK ||
        use_file(made, key_path, use_key, error) != STATUS_OK) {
        SSL_CTX_free(made);
        error->status = STATUS_USAGE;
        return error_prefix(error, "TLS");
    }
    warn_if_out_of_date(SSL_CTX_get0_certificate(made), certificate_path);
    *context = made;
    return STATUS_OK;
}
