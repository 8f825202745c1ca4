#!/usr/bin/env bash
# Sourced by the scripts that judge altered controllers. The checkout itself is never changed.

# Builds the suite with the profile $2, and sets $suite to it and $work to an empty folder named $1 in cargo's target folder.
prepare() {
    local crates
    profile=$2
    cargo build --quiet --locked --workspace --bins --profile "$profile"
    target=$(ci/target-dir.sh)
    built=$target/${profile/dev/debug}
    work=$target/$1
    suite=$work/batch-conformance
    rm -rf "$work"
    mkdir -p "$work"
    cp "$built/batch-conformance" "$suite"
    # Not under $target: cargo would go on watching the files there, and take a later copy elsewhere for unchanged.
    copy=$(mktemp -d)
    trap 'wait; rm -rf "$copy"' EXIT
    # With their times kept, the unaltered crates need no second build.
    # Every folder at the top that holds a crate, at any depth, and the manifests that the crates embed.
    mapfile -t crates < <(find . -mindepth 2 -maxdepth 3 -name Cargo.toml -not -path './target/*' | cut -d / -f 2 | sort -u)
    cp -Rp Cargo.toml Cargo.lock manifests "${crates[@]}" "$copy"
    # Under its own name, an altered binary can never pass for the real one.
    sed -i 's/^name = "batch-controllers"$/name = "altered-controllers"/' "$copy/controllers/Cargo.toml"
}

# Builds the controllers with a patch to controllers/src, as the file $2.
build_altered() {
    local sources=$copy/controllers/src
    rm -rf "$sources"
    cp -R controllers/src "$sources"
    patch --quiet --force --fuzz=0 --no-backup-if-mismatch --strip=3 --directory="$sources" <"$1" >&2 &&
        env -u CARGO_INCREMENTAL cargo build --quiet --locked --workspace --bin altered-controllers --profile "$profile" \
            --config "profile.$profile.package.controllers.incremental=true" \
            --manifest-path "$copy/Cargo.toml" --target-dir "$target" &&
        [[ $built/altered-controllers -nt $sources/main.rs ]] &&
        cp "$built/altered-controllers" "$2"
}

# A failing run mostly waits out a time-out, so up to $1 run in the background while the next binary is built.
await_room() {
    while (($(jobs -pr | wc -l) >= $1)); do wait -n; done
}
