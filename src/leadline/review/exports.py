"""CSV and Excel downloads of the exports that workspaces register."""

import codecs
from datetime import date
from pathlib import Path

import polars as pl
from django.http import Http404, HttpResponse

from leadline.core.tables.writer import serialize_table
from leadline.review.accounts.permissions import AuthenticatedRequest, deny_request, require_role
from leadline.review.audit.recording import set_audit_subject
from leadline.review.error_views import render_error_page
from leadline.review.workspaces import Workspace, get_workspaces

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
MAX_ROW_COUNTS = {"xlsx": 100_000, "csv": 2_000_000}  # more would occupy a server thread for minutes


@require_role("viewer", audit_action="exported")
def export_table(request: AuthenticatedRequest, name: str, file_format: str) -> HttpResponse:
    workspace = next((workspace for workspace in get_workspaces() if name in workspace.exports), None)
    if not workspace or file_format not in CONTENT_TYPES:
        raise Http404
    if not can_export_table(request, name):
        deny_request(request, "Your account may not export", "An admin can allow it, under People.")
    result = workspace.exports[name](request, file_format)
    return result if isinstance(result, HttpResponse) else build_download(result, name, file_format, workspace)


def can_export_table(request: AuthenticatedRequest, name: str) -> bool:
    is_unrestricted = any(name in workspace.unrestricted_exports for workspace in get_workspaces())
    return is_unrestricted or request.user.has_export_permission()


def check_row_limit(row_count: int, file_format: str) -> HttpResponse | None:
    """Return an error page if `row_count` exceeds the limit of `file_format`."""
    if row_count <= MAX_ROW_COUNTS[file_format]:
        return None
    is_excel = file_format == "xlsx"
    remedy = "Filter it, or export it as CSV" if is_excel else "Filter it"
    text = f"It has {row_count:,} rows, and the limit is {MAX_ROW_COUNTS[file_format]:,}. {remedy}."
    return render_error_page(413, f"This view is too large for {'Excel' if is_excel else 'one file'}", text)


def build_download(table: pl.DataFrame, name: str, file_format: str, workspace: Workspace) -> HttpResponse:
    """Return `table` as an attachment, whose file name shows whether `workspace` has simulated data."""
    if error_page := check_row_limit(len(table), file_format):
        return error_page
    file_name = f"leadline-{'simulated-' if workspace.is_simulated() else ''}{name}-{date.today()}.{file_format}"
    bom = codecs.BOM_UTF8 if file_format == "csv" else b""  # without it, Excel decodes CSV in the local code page
    response = HttpResponse(bom + serialize_table(table, Path(file_name)), content_type=CONTENT_TYPES[file_format])
    response["Content-Disposition"] = f'attachment; filename="{file_name}"'
    return set_audit_subject(response, f"{len(table):,} rows")
