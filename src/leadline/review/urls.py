"""The routes. All require authentication, except the sign-in page and the two one-time links."""

from django.contrib.auth.views import LogoutView
from django.urls import path

from leadline.review import error_views
from leadline.review.accounts import admin_views
from leadline.review.accounts import views as account_views
from leadline.review.audit.views import export_log, show_log
from leadline.review.exports import export_table
from leadline.review.workspaces import get_workspaces

urlpatterns = [
    *(route for workspace in get_workspaces() for route in workspace.urlpatterns),
    path("export/log.<str:file_format>", export_log, name="export-log"),
    path("export/<str:name>.<str:file_format>", export_table, name="export"),
    path("log", show_log, name="log"),
    path("people", admin_views.list_users, name="people"),
    path("people/<int:user_id>", admin_views.update_user, name="person"),
    path("sign-in", account_views.SignInView.as_view(), name="sign-in"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
    path("password", account_views.change_own_password, name="password"),
    path("first-account/<str:token>", account_views.create_first_account, name="first-account"),
    path("invitation/<int:user_id>/<str:token>", account_views.accept_invitation, name="invitation"),
]

handler400 = error_views.handle_bad_request
handler403 = error_views.handle_permission_denied
handler404 = error_views.handle_not_found
handler500 = error_views.handle_server_error
