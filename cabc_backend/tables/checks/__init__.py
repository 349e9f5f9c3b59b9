"""Signs that a table will give a result that is too good, each as a warning that names the columns.

A check that could fire by chance allows for the number of columns that it looked at, so that it does so
in at most about one table of 500. For an outcome that has no classes, its strata take their place.
"""

from math import log

LOG_FALSE_ALARM = log(1 / 500)
