# hipsparselt_embed(<symbol> <file>) links a generated file into the library as `const unsigned char <symbol>[]`.
function(hipsparselt_embed symbol file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.S)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
  .section .rodata
  .balign 4096
  .globl ${symbol}
  .hidden ${symbol}
${symbol}:
  .incbin "${file}"
  .section .note.GNU-stack,"",%progbits
]])
  set_source_files_properties(${source} TARGET_DIRECTORY hipsparselt PROPERTIES OBJECT_DEPENDS ${file})
  # The command that makes the file is known only to targets of its own folder.
  add_custom_target(${symbol} DEPENDS ${file})
  add_dependencies(hipsparselt ${symbol})
  target_sources(hipsparselt PRIVATE ${source})
endfunction()
