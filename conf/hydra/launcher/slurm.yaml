# A SLURM job a trial, and a task a GPU. Needs the `slurm` extra.
defaults: [submitit_slurm, _self_]

name: textmorph
partition: null
nodes: ${trainer.num_nodes}
tasks_per_node: ${trainer.devices}
gpus_per_node: ${trainer.devices}
cpus_per_task: 4
mem_gb: 32
timeout_min: 240
max_num_timeout: 10 # a job that runs out of time is queued again, and resumes
