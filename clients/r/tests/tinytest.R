# These need a running service: see tests/app/test_r_package.py.
if (nzchar(Sys.getenv("BLOCKFIT_URL"))) tinytest::test_package("blockfit")
