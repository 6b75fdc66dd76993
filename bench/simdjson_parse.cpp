// Prints the records of a JSON Lines file, and the CPU seconds that simdjson takes to parse them all.
#include <simdjson.h>

#include <cstdio>
#include <ctime>

int main(int, char **arguments) {
    simdjson::padded_string text = simdjson::padded_string::load(arguments[1]);
    simdjson::dom::parser parser;
    parser.threaded = false;
    size_t records = 0;
    std::clock_t start = std::clock();
    for (simdjson::dom::element record : parser.parse_many(text)) {
        records += record.is_object();
    }
    std::printf("%zu %f\n", records, double(std::clock() - start) / CLOCKS_PER_SEC);
}
