#!/usr/bin/env bash
# Prints cargo's target folder, which a variable or a configuration file may have moved.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo metadata --no-deps --format-version 1 | grep -o '"target_directory":"[^"]*' | cut -d '"' -f 4
