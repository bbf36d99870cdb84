#!/bin/bash
# Succeeds if the log $1, of a program that was stopped for time and so gave no verdict, shows a failure.
# In turn, the patterns are those of Catch2, `pytest -v`, compute-sanitizer and the benchmark.
# Catch2 reports the signal that stopped it as one more failed assertion, which does not count.
awk '
  /: FAILED:$/ { failures++ }
  /^ *SIGTERM - / { failures-- }
  /::.* (FAILED|ERROR) +\[ *[0-9]+%\]$/ { failures++ }
  /^========= (Invalid|Error: Race|Barrier error) / { failures++ }
  /^FAILED: / { failures++ }
  END { exit failures < 1 }
' "$1"
