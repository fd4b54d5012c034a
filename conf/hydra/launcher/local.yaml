# Trials as parallel processes on this machine. Needs the `slurm` extra.
defaults: [submitit_local, _self_]

timeout_min: 10080
gpus_per_node: 0 # submitit hides every GPU beyond this many
