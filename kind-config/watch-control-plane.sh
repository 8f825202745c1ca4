#!/bin/sh
# Runs inside a node. Returns when a part of the control plane has died, and prints its name and last log lines.
set -eu

watched=
for name in etcd kube-apiserver kube-controller-manager; do
    # The kernel keeps 15 characters of a process's name.
    watched="$watched $name:$(pgrep --exact --oldest "$(printf %.15s "$name")" || echo gone)"
done

while true; do
    for process in $watched; do
        if [ ! -d "/proc/${process#*:}" ]; then
            echo "${process%:*}"
            cat /var/log/pods/kube-system_"${process%:*}"-*/*/*.log | tail -n 20 | cut -d ' ' -f 4-
            exit
        fi
    done
    sleep 1
done
