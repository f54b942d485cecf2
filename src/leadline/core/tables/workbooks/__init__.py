"""Reading of XLSX, XLS and ODS workbooks."""
