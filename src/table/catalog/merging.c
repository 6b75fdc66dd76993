#include "table/catalog/merging.h"

#include "table/catalog/steps.h"

Status catalog_load_days_to_tend(Catalog *catalog, int64_t table_id, int64_t expiry_us,
                                 int64_t target_bytes, Arena *arena, DayList *days, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT day FROM parts WHERE table_id = $1 AND retired_in IS NULL GROUP BY day "
        "HAVING min(max_time_us) < $2 OR (count(*) > 1 AND 2 * min(data_bytes) <= $3) ORDER BY day",
        WITH(as_integer(table_id), as_integer(expiry_us), as_integer(target_bytes)));
    *days = files_read_days(&rows, arena);
    return transaction_end(&transaction);
}
