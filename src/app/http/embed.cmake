# Compiles files of this folder into `target`, as the table that embedded.h declares.
function(embed_files target)
  set(arrays "")
  set(entries "")
  foreach(name IN LISTS ARGN)
    set(path ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(MAKE_C_IDENTIFIER "file_${name}" array)
    string(APPEND arrays "static const uint8_t ${array}[] = {${bytes}};\n")
    string(APPEND entries "{\"${name}\", {${array}, sizeof ${array}}},\n")
  endforeach()
  set(source ${CMAKE_BINARY_DIR}/embedded_files.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT
       "#include \"app/http/embedded.h\"\n@arrays@const EmbeddedFile embedded_files[] = {\n@entries@{0}};\n")
  target_sources(${target} PRIVATE ${source})
endfunction()

file(GLOB_RECURSE console_files RELATIVE ${CMAKE_CURRENT_LIST_DIR} CONFIGURE_DEPENDS
     ${CMAKE_CURRENT_LIST_DIR}/console/*.html ${CMAKE_CURRENT_LIST_DIR}/console/*.css
     ${CMAKE_CURRENT_LIST_DIR}/console/*.js ${CMAKE_CURRENT_LIST_DIR}/console/*.svg)
embed_files(varve_core openapi.json ${console_files})
