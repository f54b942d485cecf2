"""The function behind `leadline init otoliths`."""

from leadline.core.io.project_template import build_init_function

init = build_init_function("leadline.otoliths")
