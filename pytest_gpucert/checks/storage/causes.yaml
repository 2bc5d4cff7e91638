disk-failed:
  rank: 26
  found_by: [storage.health, storage.speed]
  blames: Disk
  shown_by: kernel
  title: A disk has failed, or expects to
  action: Save its data, and have it replaced. If it is only too hot, check its cooling and retest.
raid-degraded:
  rank: 28
  found_by: [storage.health]
  blames: RAID array
  title: A RAID array has lost a disk
  action: Find the disk with `mdadm --detail`, replace it, and retest when the array is rebuilt.
disk-worn:
  rank: 61
  found_by: [storage.health]
  blames: Disk
  title: A disk is not as good as new
  action: In a new delivery, ask for another. In service, watch whether the figure grows.
slow-disk:
  rank: 80
  found_by: [storage.speed]
  blames: Disk or folder
  title: A disk is slow
  action: Check that nothing else uses it, and its PCIe link, temperature and firmware; trim it and retest.
