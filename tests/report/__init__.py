"""The tests of the report. As a package they share one browser, which ends with them."""
