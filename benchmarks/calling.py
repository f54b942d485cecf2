"""The other end of `measure.called`: time a function, in a process that does nothing else."""

import pickle
import pkgutil
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    file = Path(sys.argv[1])
    (name, arguments, options), reset, count = pickle.loads(file.read_bytes())
    function, times = pkgutil.resolve_name(name), []
    for _ in range(count):
        if reset:
            reset()
        start = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - start)
    file.write_bytes(pickle.dumps(times))
