#!/bin/sh
# Fetches OTB2015, or the named sequences. It takes the arguments of `otbrun download`.
PATH="$(dirname "$0")/../.venv/bin:$PATH"
if ! command -v otbrun >/dev/null; then
    echo "otbrun is not installed; run 'make install' first" >&2
    exit 1
fi
exec otbrun download "$@"
