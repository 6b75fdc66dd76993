# What `cmake --install` puts beside the binary. scripts/package makes a .deb of the same files.
include(GNUInstallDirs)

# The man page and the completions are written from the command table.
add_executable(generate generator/main.c generator/man_page.c generator/completions.c)
target_link_libraries(generate PRIVATE varve_core)
foreach(name varve.1 varve.bash varve.zsh)
  add_custom_command(OUTPUT ${name}
    COMMAND generate ${CMAKE_CURRENT_SOURCE_DIR}/${name}.in ${name}
    DEPENDS generate ${name}.in)
endforeach()
add_custom_target(manuals ALL DEPENDS varve.1 varve.bash varve.zsh)

# Varve with every library linked and none loaded on demand, from which a package's needs are read.
add_executable(fully_linked EXCLUDE_FROM_ALL ../src/app/cli/main.c ../src/base/on_demand.c
               "$<FILTER:$<TARGET_OBJECTS:varve_core>,EXCLUDE,/on_demand>")
target_include_directories(fully_linked PRIVATE ../src)
target_compile_definitions(fully_linked PRIVATE VARVE_LINK_EVERY_LIBRARY
                           $<TARGET_PROPERTY:varve_core,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(fully_linked PRIVATE PkgConfig::LIBRARIES Threads::Threads m)

set(made ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${made}/varve.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/varve.bash RENAME varve
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${made}/varve.zsh RENAME _varve
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC USE_SOURCE_PERMISSIONS)
install(FILES varve.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/varve)
install(FILES varve.sysusers RENAME varve.conf DESTINATION lib/sysusers.d)

# The unit names the binary, whose place `cmake --install --prefix` can still change.
install(CODE "
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  set(bindir \"${CMAKE_INSTALL_BINDIR}\")
  cmake_path(APPEND prefix \"\${bindir}\" varve OUTPUT_VARIABLE VARVE_BINARY)
  set(unit \"\${prefix}/lib/systemd/system/varve.service\")
  message(STATUS \"Installing: \$ENV{DESTDIR}\${unit}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/varve.service.in\" \"\$ENV{DESTDIR}\${unit}\"
                 @ONLY NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${unit}\")")
