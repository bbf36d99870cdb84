# A script that joins the files of the maths library into one C++ string: cmake -DFOLDER= -DOUTPUT= -P
file(GLOB files ${FOLDER}/library/*.gj ${FOLDER}/coefficients/*.gj)
set(joined "")
foreach(file ${files})
  file(READ ${file} text)
  string(REGEX REPLACE "#[^\n]*" "" text "${text}")
  string(APPEND joined "${text}\n")
endforeach()
file(WRITE ${OUTPUT} "R\"gj(${joined})gj\"sv\n")
