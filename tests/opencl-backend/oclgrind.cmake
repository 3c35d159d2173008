# Oclgrind exits 0 whatever it finds, so its log must be empty: cmake -DOCLGRIND= -DPROGRAM= -DTESTS= -DLOG= -P
file(REMOVE ${LOG})
execute_process(COMMAND ${OCLGRIND} --check-api --data-races --uniform-writes --uninitialized --log ${LOG}
                        ${PROGRAM} ${TESTS}
                COMMAND_ERROR_IS_FATAL ANY)
file(READ ${LOG} findings LIMIT 8000)
if(NOT findings STREQUAL "")
  message(FATAL_ERROR "Oclgrind found:\n${findings}")
endif()
