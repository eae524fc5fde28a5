defaults:
  - schema
  - methods: [analytic, grid, metropolis]
  - prior: beta
  - problem: coin
  - _self_
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled

hydra:
  output_subdir: null # manifest.json holds the resolved configs
  job:
    name: gridwalk
    chdir: false
  run:
    dir: .
  sweep:
    dir: ${out}/.work/hydra
    subdir: .
  help:
    app_name: gridwalk run
    header: |
      gridwalk run [-m] [KEY=VALUE ...]

      Runs every chosen method on the same data sets, and writes a study to `out`.
      With -m, KEY=1,2,3 sweeps a key. Run it again with the same `out` to resume or extend.
