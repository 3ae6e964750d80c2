"""What is made for sharing: the report, its web page and the regression test. Everything here is pure."""
