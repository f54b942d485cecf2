from .api import add_user as add_user
from .api import run as run
from .api import serve as serve
from .api import set_password as set_password
from .backups import backup as backup
from .results import Outcome as Outcome
