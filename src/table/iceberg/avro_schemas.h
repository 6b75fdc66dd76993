/* Pieces of the JSON schemas of Iceberg's Avro files. */
#pragma once

#define AVRO_INT "\"int\""
#define AVRO_LONG "\"long\""
#define AVRO_BOOLEAN "\"boolean\""
#define AVRO_STRING "\"string\""
#define AVRO_BYTES "\"bytes\""
#define AVRO_DATE "{\"type\":\"int\",\"logicalType\":\"date\"}"
#define AVRO_RECORD(name, fields)                                                                  \
    "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define AVRO_ARRAY(id, items) "{\"type\":\"array\",\"element-id\":" #id ",\"items\":" items "}"
#define AVRO_FIELD(id, name, type) "{\"name\":\"" name "\",\"type\":" type ",\"field-id\":" #id "}"
#define AVRO_OPTIONAL(id, name, type) AVRO_FIELD(id, name, "[\"null\"," type "],\"default\":null")
/* From field ids to values. */
#define AVRO_MAP(key_id, value_id, type)                                                           \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":" AVRO_RECORD(                          \
        "k" #key_id "_v" #value_id,                                                                \
        AVRO_FIELD(key_id, "key", AVRO_INT) "," AVRO_FIELD(value_id, "value", type)) "}"
