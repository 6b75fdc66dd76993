pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Every file not named test_*.c or peer_*.c is a helper that any test may use.
file(GLOB_RECURSE helpers CONFIGURE_DEPENDS *.c)
list(FILTER helpers EXCLUDE REGEX "/(test|peer)_[^/]*\\.c$")
add_library(test_support STATIC ${helpers})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC varve_core PkgConfig::CMOCKA)

# stream/log/test_segment.c becomes the program and test stream_log_test_segment. A peer_*.c
# needs a server, so the end-to-end test that starts the server runs it.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c peer_*.c)
foreach(source IN LISTS tests)
  string(REGEX REPLACE "\\.c$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(source MATCHES "/test_[^/]*$")
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
  endif()
endforeach()
