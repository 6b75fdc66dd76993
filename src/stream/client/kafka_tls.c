#include "stream/client/kafka_tls.h"

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <sys/stat.h>

#include "base/tls.h"
#include "stream/client/kafka_client.h"

typedef struct {
    SSL_CTX *context;
    char *key_password; /* never NULL, or OpenSSL would ask at the terminal */
    const char *keystore_password;
} Setup;

static BIO *open_text(const char *text) {
    return memory_checked(BIO_new_mem_buf(text, -1));
}

static bool use_ciphers(const Setup *setup, const char *list) {
    return SSL_CTX_set_cipher_list(setup->context, list) == 1;
}

static bool use_curves(const Setup *setup, const char *list) {
    return SSL_CTX_set1_curves_list(setup->context, list) == 1;
}

static bool use_signatures(const Setup *setup, const char *list) {
    return SSL_CTX_set1_sigalgs_list(setup->context, list) == 1;
}

static bool trust_path(const Setup *setup, const char *path) {
    struct stat facts;
    if (strcmp(path, "probe") == 0) {
        return SSL_CTX_set_default_verify_paths(setup->context) == 1;
    }
    return (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)
                ? SSL_CTX_load_verify_dir(setup->context, path)
                : SSL_CTX_load_verify_file(setup->context, path)) == 1;
}

static bool trust_text(const Setup *setup, const char *text) {
    BIO *pem = open_text(text);
    int count = 0;
    for (X509 *next; (next = PEM_read_bio_X509(pem, NULL, NULL, setup->key_password)) != NULL;) {
        count += X509_STORE_add_cert(SSL_CTX_get_cert_store(setup->context), next);
        X509_free(next);
    }
    BIO_free(pem);
    return count > 0;
}

static bool use_revocations(const Setup *setup, const char *path) {
    X509_STORE *store = SSL_CTX_get_cert_store(setup->context);
    return X509_STORE_load_file(store, path) == 1 &&
           X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK) == 1;
}

static bool use_certificate_file(const Setup *setup, const char *path) {
    return SSL_CTX_use_certificate_chain_file(setup->context, path) == 1;
}

static bool use_certificate_text(const Setup *setup, const char *text) {
    BIO *pem = open_text(text);
    X509 *next = PEM_read_bio_X509(pem, NULL, NULL, setup->key_password);
    bool is_used = next != NULL && SSL_CTX_use_certificate(setup->context, next) == 1;
    X509_free(next);
    while (is_used && (next = PEM_read_bio_X509(pem, NULL, NULL, setup->key_password)) != NULL) {
        is_used = SSL_CTX_add1_chain_cert(setup->context, next) == 1;
        X509_free(next);
    }
    BIO_free(pem);
    return is_used;
}

static bool use_key(const Setup *setup, BIO *pem) {
    EVP_PKEY *key =
        pem != NULL ? PEM_read_bio_PrivateKey(pem, NULL, NULL, setup->key_password) : NULL;
    bool is_used = key != NULL && SSL_CTX_use_PrivateKey(setup->context, key) == 1 &&
                   SSL_CTX_check_private_key(setup->context) == 1;
    EVP_PKEY_free(key);
    BIO_free(pem);
    return is_used;
}

static bool use_key_file(const Setup *setup, const char *path) {
    return use_key(setup, BIO_new_file(path, "r"));
}

static bool use_key_text(const Setup *setup, const char *text) {
    return use_key(setup, open_text(text));
}

static bool use_keystore(const Setup *setup, const char *path) {
    BIO *file = BIO_new_file(path, "rb");
    PKCS12 *store = file != NULL ? d2i_PKCS12_bio(file, NULL) : NULL;
    EVP_PKEY *key = NULL;
    X509 *certificate = NULL;
    STACK_OF(X509) *chain = NULL;
    bool is_used = store != NULL &&
                   PKCS12_parse(store, setup->keystore_password, &key, &certificate, &chain) == 1 &&
                   certificate != NULL && key != NULL &&
                   SSL_CTX_use_cert_and_key(setup->context, certificate, key, chain, 1) == 1;
    sk_X509_pop_free(chain, X509_free);
    X509_free(certificate);
    EVP_PKEY_free(key);
    PKCS12_free(store);
    BIO_free(file);
    return is_used;
}

/* A certificate comes before its key. */
static const struct {
    const char *name;
    bool (*use)(const Setup *setup, const char *value);
    const char *hint;
} steps[] = {
    {"ssl.cipher.suites", use_ciphers, "`openssl ciphers` lists them"},
    {"ssl.curves.list", use_curves, "it is a list such as X25519:P-256"},
    {"ssl.sigalgs.list", use_signatures, "it is a list such as ECDSA+SHA256:RSA+SHA256"},
    {"ssl.ca.location", trust_path, "it names a file or folder of PEM certificates"},
    {"ssl.ca.pem", trust_text, "it holds PEM certificates"},
    {"ssl.crl.location", use_revocations, "it names a PEM file"},
    {"ssl.certificate.location", use_certificate_file, "it names a PEM file"},
    {"ssl.certificate.pem", use_certificate_text, "it holds a PEM certificate"},
    {"ssl.key.location", use_key_file,
     "it names the certificate's PEM key; an encrypted one needs ssl.key.password"},
    {"ssl.key.pem", use_key_text,
     "it holds the certificate's PEM key; an encrypted one needs ssl.key.password"},
    {"ssl.keystore.location", use_keystore,
     "it names a PKCS#12 file, which ssl.keystore.password opens"},
};

static const char *take_cause(void) {
    unsigned long code = ERR_peek_error();
    const char *reason = tls_take_failure();
    return ERR_SYSTEM_ERROR(code) ? strerrordesc_np(ERR_GET_REASON(code)) : reason;
}

Status kafka_tls_context(const rd_kafka_conf_t *conf, SSL_CTX **context, Error *error) {
    Arena scratch = {0};
    char *key_password = kafka_conf_text(conf, "ssl.key.password", &scratch);
    *context = memory_checked(SSL_CTX_new(TLS_client_method()));
    Setup setup = {*context, key_password != NULL ? key_password : arena_string(&scratch, ""),
                   kafka_conf_text(conf, "ssl.keystore.password", &scratch)};
    SSL_CTX_set_min_proto_version(*context, TLS1_2_VERSION);
    SSL_CTX_set_mode(*context, SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_options(*context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* frames have their lengths */
    bool verifies = kafka_conf_number(conf, "enable.ssl.certificate.verification") != 0;
    SSL_CTX_set_verify(*context, verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    if (kafka_conf_text(conf, "ssl.ca.location", &scratch) == NULL &&
        kafka_conf_text(conf, "ssl.ca.pem", &scratch) == NULL) {
        SSL_CTX_set_default_verify_paths(*context);
    }
    Status status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(steps) && status == STATUS_OK; i++) {
        const char *value = kafka_conf_text(conf, steps[i].name, &scratch);
        ERR_clear_error();
        if (value != NULL && !steps[i].use(&setup, value)) {
            error_set(error, STATUS_USAGE, "cannot use %s: %s", steps[i].name, take_cause());
            status = error_hint(error, "%s", steps[i].hint);
        }
    }
    arena_free(&scratch);
    return status;
}
