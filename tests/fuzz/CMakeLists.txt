# Only the parsers' own folders are compiled, to keep the build short.
set(parser_sources ${core_sources})
list(FILTER parser_sources INCLUDE REGEX "src/(base/|config/(cron|column_|field_path)|format/|stream/wire/)")
# The depth of the stack varies with its address, and a seeded run is to repeat.
add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth)
add_library(parsers STATIC ${parser_sources})
target_include_directories(parsers PUBLIC ${CMAKE_SOURCE_DIR}/src)
target_compile_definitions(parsers PUBLIC VARVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(parsers PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
