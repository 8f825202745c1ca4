# Turns GitHub's list of Kueue's releases into the runs of .github/workflows/upstream.yaml.
[.[] | select(.draft or .prerelease | not) | .tag_name | select(test("^v[0-9]+[.][0-9]+[.][0-9]+$"))]
| map(ltrimstr("v") | split(".") | map(tonumber))
| group_by(.[:2])
| map("v" + (max | map(tostring) | join(".")))
| .[-2:] as [$older, $newer]
| [
    {name: $newer, implementation: "kueue@\($newer)"},
    {name: $older, implementation: "kueue@\($older)"},
    {name: "\($older) to \($newer)", implementation: "kueue@\($newer)", upgradeFrom: "kueue@\($older)"}
  ]
