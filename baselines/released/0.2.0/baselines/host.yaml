# A machine with no GPU. CPUs differ too much for one limit, so these floors catch only a very slow host;
# results are checked and NUMA nodes compared. `gpucert learn` makes tight limits for your own hosts.
format: 1
checks:
  inventory.host: {}
  inventory.bill: {}
  host.memory: {}
  host.pcie: {}
  host.sensors: {}
  host.events: {}
  host.after: {}
  storage.health: {}
  storage.speed: {}
  stream.cpu:
    limits:
      triad: {min: 1 GB/s, spread: 20%, derived: true, source: "a floor that any working host clears"}
  lu.cpu:
    limits:
      score: {min: 1 GFLOP/s, derived: true, source: "a floor that any working host clears"}

  # The full level.
  hpl.cpu:
    limits:
      score: {min: 1 GFLOP/s, derived: true, source: "a floor that any working host clears"}
  hpcg.cpu:
    limits:
      score: {min: 0.1 GFLOP/s, derived: true, source: "a floor that any working host clears"}
