"""`leadline init fleets`."""

from leadline.core.io.project_template import build_init_function

init = build_init_function("leadline.fleets")
