# A script that joins the files of the maths library into a list of C++ strings: cmake -DFOLDER= -DOUTPUT= -P
# Each file has its own, since a compiler need not take a string of more than 64 kB.
file(GLOB files ${FOLDER}/library/*.gj ${FOLDER}/coefficients/*.gj)
set(joined "")
foreach(file ${files})
  file(READ ${file} text)
  string(REGEX REPLACE "#[^\n]*" "" text "${text}")
  string(APPEND joined "R\"gj(${text})gj\"sv,\n")
endforeach()
file(WRITE ${OUTPUT} "${joined}")
