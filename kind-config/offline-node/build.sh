#!/usr/bin/env bash
# Builds a kind node image without pulling one, from Debian packages and the given Kubernetes binaries, and prints
# its name. An image that was built from the same inputs is used again.
#
#   build.sh [--existing] BINARY...
#
# The binaries are etcd, kubeadm, kubectl, kubelet, kube-apiserver, kube-controller-manager, kube-proxy and
# kube-scheduler, in any order. With --existing it builds nothing, and fails if Docker lacks the image.
# DEBIAN_MIRROR replaces debootstrap's default mirror.
set -euo pipefail
umask 022

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
packages=containerd,runc,containernetworking-plugins,iptables,conntrack,iproute2,procps,tini,mount,busybox-static
node_programs=(kubeadm kubectl kubelet kube-proxy)
control_plane=(kube-apiserver kube-controller-manager kube-scheduler)

fail() {
    echo "$*" >&2
    exit 1
}

may_build=true
if [[ ${1-} == --existing ]]; then
    may_build=false
    shift
fi

declare -A binary
for path in "$@"; do
    binary[${path##*/}]=$path
done
for name in etcd "${node_programs[@]}" "${control_plane[@]}"; do
    [[ -x ${binary[$name]-} ]] || fail "no executable called $name is among the arguments"
done

version=$("${binary[kubeadm]}" version --output short)
etcd_version=$("${binary[etcd]}" --version | sed -n 's/^etcd Version: //p')
inputs=$(cd "$here" && find build.sh files -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum)
hash=$(sha256sum <<<"$inputs $version $etcd_version")
image=localhost/batch-conformance-node:$version-${hash:0:12}

if docker image inspect "$image" >/dev/null 2>&1; then
    echo "$image"
    exit
fi

$may_build || fail "$image has not been built"
((EUID == 0)) || fail "debootstrap needs root: run this once as root, and the image is kept for every user"
PATH=$PATH:/usr/sbin
command -v debootstrap >/dev/null || fail "debootstrap is not installed: install the package of that name"

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

# archive NAME TAG CONFIG: turns the folder $work/NAME into an image that the node imports when it starts.
archive() {
    local name=$1 tag=$2 config=$3 parts=$work/archive layer
    mkdir "$parts"
    tar --create --file "$parts/layer.tar" --directory "$work/$name" .
    layer=$(sha256sum <"$parts/layer.tar")
    printf '{"architecture":"amd64","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
        "$config" "${layer%% *}" >"$parts/config.json"
    printf '[{"Config":"config.json","RepoTags":["localhost/%s:%s"],"Layers":["layer.tar"]}]' \
        "$name" "$tag" >"$parts/manifest.json"
    tar --create --file "$root/kind/images/$name.tar" --directory "$parts" manifest.json config.json layer.tar
    rm -r "$parts" "${work:?}/$name"
}

# The binaries link no library, but they do name the loader.
program_image() {
    install -D "${binary[$1]}" "$work/$1/usr/local/bin/$1"
    install -D "$root/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" "$work/$1/lib64/ld-linux-x86-64.so.2"
    archive "$1" "$2" '{"Env":["PATH=/usr/local/bin"]}'
}

busybox_image() {
    local applet
    install -D "$root/bin/busybox" "$work/$1/bin/busybox"
    install -d -m 1777 "$work/$1/tmp"
    for applet in $("$root/bin/busybox" --list | grep -vx busybox); do
        ln -s busybox "$work/$1/bin/$applet"
    done
    archive "$1" offline "$2"
}

# debootstrap fails in a path with spaces, so it gets one through /proc.
exec {folder}<"$work"
debootstrap --variant=minbase --include="$packages" bookworm "/proc/$$/fd/$folder/root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >&2
# Docker copies the image's /var into each node's volume.
rm -rf "$root"/var/{cache/apt,lib/apt/lists}/* "$root"/usr/share/{doc,info,locale,man}

cp -r "$here/files/." "$root"
chmod -R go+rX "$root"/{etc/cni,etc/containerd,kind}
chmod 755 "$root/usr/local/bin/entrypoint"
printf %s "$version" >"$root/kind/version"
for name in "${node_programs[@]}"; do
    install "${binary[$name]}" "$root/usr/local/bin/$name"
done

mkdir "$root/kind/images"
for name in "${control_plane[@]}"; do
    program_image "$name" "$version"
done
program_image etcd "$etcd_version"
busybox_image pause '{"Entrypoint":["/bin/sleep","2147483647"]}'
busybox_image busybox '{"Env":["PATH=/bin"],"Cmd":["sh"]}'

tar --create --directory "$root" --exclude './dev/*' . | docker import \
    --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    --change 'ENTRYPOINT ["tini", "--", "/usr/local/bin/entrypoint"]' \
    - "$image" >&2
echo "$image"
