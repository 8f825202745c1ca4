#!/bin/sh
# Runs inside a worker's node. A link is one port that leads to the API server, with packet rules of its own.
#
#   link.sh offer FIRST:LAST      leads these ports to the API server
#   link.sh cut|freeze|heal PORT
set -eu

action=$1
port=$2

# rule OPERATION CHAIN TARGET...: a rule for the connections that were made to the link's port.
rule() {
    operation=$1
    chain=$2
    shift 2
    iptables --wait "$operation" "$chain" --protocol tcp --match conntrack --ctorigdstport "$port" --jump "$@"
}

add() {
    rule --check "$@" 2>/dev/null || rule --insert "$@"
}

remove() {
    if rule --check "$@" 2>/dev/null; then rule --delete "$@"; fi
}

# An idle watch sends nothing that a rule could answer, so its socket is closed from this side.
reset_connections() {
    connections=$(conntrack --dump --proto tcp --orig-port-dst "$port" 2>/dev/null)
    for peer in $(echo "$connections" | sed -n 's/.*ESTABLISHED src=\([^ ]*\) dst=[^ ]* sport=\([0-9]*\) .*/\1:\2/p'); do
        ss --kill --tcp sport = :6443 dst "$peer" >/dev/null
        # ss exits with 0 even where the kernel cannot close sockets.
        if [ -n "$(ss --no-header --tcp state established sport = :6443 dst "$peer")" ]; then
            echo "cannot close a connection: the kernel needs CONFIG_INET_DIAG_DESTROY" >&2
            exit 1
        fi
    done
}

# The new rules go in before the old ones go out, so that no packet slips through between two faults.
case $action in
offer)
    iptables --wait --table nat --insert PREROUTING --protocol tcp --dport "$port" \
        --match addrtype --dst-type LOCAL --jump REDIRECT --to-ports 6443
    ;;
cut)
    add INPUT REJECT --reject-with tcp-reset
    remove INPUT DROP
    remove OUTPUT DROP
    reset_connections
    ;;
freeze)
    add OUTPUT DROP
    add INPUT DROP
    remove INPUT REJECT --reject-with tcp-reset
    ;;
heal)
    remove OUTPUT DROP
    remove INPUT DROP
    remove INPUT REJECT --reject-with tcp-reset
    ;;
*)
    echo "unknown action: $action" >&2
    exit 2
    ;;
esac
