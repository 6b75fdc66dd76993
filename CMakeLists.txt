cmake_minimum_required(VERSION 3.25)
project(varve VERSION 0.1.0 LANGUAGES C)

option(VARVE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(VARVE_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(VARVE_TESTS "Build the unit tests" OFF)
option(VARVE_FUZZ "Add the target fuzzers, which needs Clang" OFF)
set(VARVE_CLANG_TIDY "" CACHE STRING "The clang-tidy to run on each file as it is compiled")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_FLAGS_DEBUG "-Og -g1")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Wformat-security -Werror
                    -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
# Messages are cut to their buffers on purpose.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-format-truncation)
endif()
if(VARVE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  # As shared libraries, only one of GCC's two writes its reports to the file that tests name.
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    add_link_options(-static-libasan -static-libubsan)
  endif()
elseif(VARVE_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
else()
  # Debian's hardening. The C library's checked functions would hide calls from a sanitizer.
  add_compile_options(-fstack-protector-strong -fPIE -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
  add_link_options(-pie LINKER:-z,relro,-z,now)
endif()

if(VARVE_CLANG_TIDY)
  set(CMAKE_C_CLANG_TIDY ${VARVE_CLANG_TIDY} --quiet)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  expat jansson libcurl libevent_core libevent_extra libevent_openssl libevent_pthreads libisal
  liblz4 libpq libxxhash libzstd openssl rdkafka snappy sqlite3 yaml-0.1 zlib)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "src/app/cli/main\\.c$")
add_library(varve_core STATIC ${core_sources})
include(src/app/http/embed.cmake)
target_include_directories(varve_core PUBLIC src)
target_compile_definitions(varve_core PUBLIC VARVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(varve_core PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

add_executable(varve src/app/cli/main.c)
target_link_libraries(varve PRIVATE varve_core)
if(VARVE_SANITIZE_THREADS)
  target_sources(varve PRIVATE tests/sanitize/c11_threads.c tests/sanitize/remap.c)
endif()
install(TARGETS varve)
add_subdirectory(packaging)

if(VARVE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(VARVE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
