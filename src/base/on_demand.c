/* Each function that is listed below is defined here, so the linker takes it from this file and
 * drops its library. It is a jump through a slot, which at first leads to `bind_and_jump`. A
 * function that is not listed still works: it links its library as usual, and a test says so. */
#include "base/on_demand.h"

/* ThreadSanitizer cannot see that a slot is filled after its library has set itself up. Clang
 * links every library that it is given, used or not, so it would gain nothing. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) &&                 \
    !defined(VARVE_LINK_EVERY_LIBRARY)

#include <dlfcn.h>
#include <errno.h>
#include <openssl/opensslv.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(OPENSSL_SHLIB_VERSION == 3, "the names below are those of OpenSSL 3");

#define CURL_LIBRARY "libcurl.so.4"
#define POSTGRES_LIBRARY "libpq.so.5"
#define KAFKA_LIBRARY "librdkafka.so.1"
#define SNAPPY_LIBRARY "libsnappy.so.1"
#define SSL_LIBRARY "libssl.so.3"
#define CRYPTO_LIBRARY "libcrypto.so.3"

/* As STUBS lays it out. */
typedef struct {
    void *_Atomic target;
    const char *library;
    const char *name;
} Slot;

extern Slot first_slot[] __asm__("__start_varve_slots");
extern Slot end_of_slots[] __asm__("__stop_varve_slots");

/* Ends the process as the system's loader would have, with its exit code. */
static void *loaded(void *found) {
    if (found == NULL) {
        (void)fprintf(stderr, "error: cannot load a library: %s\n", dlerror());
        _Exit(127);
    }
    return found;
}

/* Threads that come here together store the same address: dlopen has its own lock. */
__attribute__((used)) static void *fill_slot(Slot *slot) {
    int saved_errno = errno;
    void *target = loaded(dlsym(loaded(dlopen(slot->library, RTLD_NOW)), slot->name));
    slot->target = target;
    errno = saved_errno;
    return target;
}

void on_demand_load_all(void) {
    for (Slot *slot = first_slot; slot != end_of_slots; slot++) {
        fill_slot(slot);
    }
}

/* clang-format off */

/* Calls fill_slot(%r11) with the caller's arguments put aside, and %rax for a variadic call. */
__asm__(".pushsection .text\n"
        "bind_and_jump:\n"
        "    .cfi_startproc\n"
        "    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9\n"
        "        push %\\register\n"
        "        .cfi_adjust_cfa_offset 8\n"
        "    .endr\n"
        "    sub $128, %rsp\n"
        "    .cfi_adjust_cfa_offset 128\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "        movups %xmm\\n, 16 * \\n(%rsp)\n"
        "    .endr\n"
        "    mov %r11, %rdi\n"
        "    call fill_slot\n"
        "    mov %rax, %r11\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "        movups 16 * \\n(%rsp), %xmm\\n\n"
        "    .endr\n"
        "    add $128, %rsp\n"
        "    .cfi_adjust_cfa_offset -128\n"
        "    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax\n"
        "        pop %\\register\n"
        "        .cfi_adjust_cfa_offset -8\n"
        "    .endr\n"
        "    jmp *%r11\n"
        "    .cfi_endproc\n"
        ".popsection\n");

/* The stubs are hidden, or the libraries would reach each other through them. */
#define STUBS(library, names)                              \
    __asm__(".irp name, " names "\n"                       \
            ".pushsection .text\n"                         \
            "    .globl \\name\n"                          \
            "    .hidden \\name\n"                         \
            "    .type \\name, @function\n"                \
            "\\name: endbr64\n"                            \
            "    jmp *2f(%rip)\n"                          \
            "1:  endbr64\n"                                \
            "    lea 2f(%rip), %r11\n"                     \
            "    jmp bind_and_jump\n"                      \
            ".section varve_slots, \"aw\"\n"               \
            "    .balign 8\n"                              \
            "2:  .quad 1b, 3f, 4f\n"                       \
            ".section .rodata\n"                           \
            "3:  .string \"" library "\"\n"                \
            "4:  .string \"\\name\"\n"                     \
            ".popsection\n"                                \
            ".endr\n")

STUBS(CURL_LIBRARY,
      "curl_easy_cleanup curl_easy_getinfo curl_easy_init curl_easy_perform curl_easy_reset "
      "curl_easy_setopt curl_easy_strerror curl_free curl_global_init curl_slist_append "
      "curl_slist_free_all curl_url curl_url_cleanup curl_url_get curl_url_set");

STUBS(POSTGRES_LIBRARY,
      "PQclear PQconnectdbParams PQconninfoFree PQconninfoParse PQconsumeInput "
      "PQerrorMessage PQfinish PQgetResult PQgetisnull PQgetvalue PQisBusy "
      "PQparameterStatus PQresultErrorField PQresultErrorMessage PQresultStatus PQsendQuery "
      "PQsendQueryParams PQsetNoticeProcessor PQsetSingleRowMode PQsocket PQstatus "
      "PQtransactionStatus");

STUBS(KAFKA_LIBRARY,
      "rd_kafka_abort_transaction rd_kafka_assign rd_kafka_begin_transaction "
      "rd_kafka_commit rd_kafka_commit_transaction rd_kafka_conf_destroy rd_kafka_conf_get "
      "rd_kafka_conf_new rd_kafka_conf_set rd_kafka_conf_set_connect_cb "
      "rd_kafka_conf_set_dr_msg_cb rd_kafka_conf_set_events rd_kafka_conf_set_log_cb "
      "rd_kafka_conf_set_opaque rd_kafka_conf_set_socket_cb rd_kafka_destroy "
      "rd_kafka_err2str rd_kafka_error_destroy rd_kafka_error_is_retriable "
      "rd_kafka_error_string rd_kafka_event_destroy rd_kafka_event_error "
      "rd_kafka_event_topic_partition_list rd_kafka_fatal_error rd_kafka_flush "
      "rd_kafka_header_add rd_kafka_headers_destroy rd_kafka_headers_new "
      "rd_kafka_incremental_assign rd_kafka_incremental_unassign rd_kafka_init_transactions "
      "rd_kafka_last_error rd_kafka_log_print rd_kafka_message_status rd_kafka_metadata "
      "rd_kafka_msg_partitioner_murmur2 "
      "rd_kafka_metadata_destroy rd_kafka_new rd_kafka_poll rd_kafka_poll_set_consumer "
      "rd_kafka_producev rd_kafka_purge rd_kafka_queue_destroy rd_kafka_queue_get_consumer "
      "rd_kafka_queue_poll rd_kafka_rebalance_protocol rd_kafka_subscribe "
      "rd_kafka_topic_destroy rd_kafka_topic_name rd_kafka_topic_new "
      "rd_kafka_topic_partition_list_add rd_kafka_topic_partition_list_copy "
      "rd_kafka_topic_partition_list_del rd_kafka_topic_partition_list_destroy "
      "rd_kafka_topic_partition_list_find rd_kafka_topic_partition_list_new "
      "rd_kafka_topic_partition_list_sort");

STUBS(SNAPPY_LIBRARY,
      "snappy_uncompress snappy_uncompressed_length");

STUBS(SSL_LIBRARY,
      "SSL_CTX_check_private_key SSL_CTX_ctrl SSL_CTX_free SSL_CTX_get0_certificate "
      "SSL_CTX_get_cert_store SSL_CTX_load_verify_dir SSL_CTX_load_verify_file SSL_CTX_new "
      "SSL_CTX_set_cipher_list SSL_CTX_set_default_verify_paths SSL_CTX_set_options "
      "SSL_CTX_set_verify SSL_CTX_use_PrivateKey SSL_CTX_use_cert_and_key "
      "SSL_CTX_use_certificate SSL_CTX_use_certificate_chain_file SSL_connect SSL_ctrl "
      "SSL_do_handshake SSL_free SSL_get_error SSL_get_shutdown SSL_get_verify_result "
      "SSL_is_init_finished SSL_new SSL_pending SSL_read SSL_set1_host SSL_set_accept_state "
      "SSL_set_fd SSL_shutdown SSL_write TLS_client_method TLS_server_method");

STUBS(CRYPTO_LIBRARY,
      "ASN1_OCTET_STRING_free BIO_free BIO_new_file BIO_new_mem_buf CRYPTO_memcmp "
      "ERR_clear_error ERR_peek_error ERR_peek_last_error ERR_reason_error_string "
      "EVP_Digest EVP_MD_get_size EVP_PKEY_free EVP_md5 EVP_sha256 EVP_sha512 HMAC "
      "OPENSSL_cleanse OPENSSL_init_crypto OPENSSL_sk_pop_free OPENSSL_thread_stop "
      "PEM_read_bio_PrivateKey PEM_read_bio_X509 PKCS12_free PKCS12_parse PKCS5_PBKDF2_HMAC "
      "SHA256 X509_STORE_add_cert X509_STORE_load_file X509_STORE_set_flags "
      "X509_check_private_key X509_cmp_current_time X509_free X509_get0_notAfter "
      "X509_get0_notBefore X509_verify_cert_error_string a2i_IPADDRESS d2i_PKCS12_bio");

/* clang-format on */

#else

void on_demand_load_all(void) {
}

#endif
