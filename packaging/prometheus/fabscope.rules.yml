# Alerts for `fabscope perfmgr`. They expect its scrape job to be called "fabscope".
groups:
  - name: fabscope-fabric
    rules:
      # perfmgr judges the fabric itself. Two shards may see one link: `max by` makes one alert.
      - alert: FabricAlarm
        expr: max by (kind, severity, node, port, peer, peer_port) (fabscope_alarm{severity!="info"})
        annotations:
          summary: '{{ $labels.kind }} at {{ $labels.node }} port {{ $labels.port }}'
          description: '`fabscope console alarms` gives the evidence and what to do.'
      - alert: FabricCounterStuck
        expr: count by (counter) (fabscope_port_saturated)
        for: 1h
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.counter }} is stuck at its maximum on {{ $value }} ports'
          description: Reset the counters, or let perfmgr do so with reset-counters.

  - name: fabscope-collector
    rules:
      - alert: FabscopeDown
        expr: up{job="fabscope"} == 0 or absent(up{job="fabscope"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A collector does not answer, so its ports are not watched
      - alert: FabscopeNotSweeping
        expr: >-
          timestamp(fabscope_sweep_timestamp_seconds) - fabscope_sweep_timestamp_seconds
          > 3 * fabscope_sweep_interval_seconds + 60
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} has stopped sweeping'
      - alert: FabscopeShardsIncomplete
        expr: >-
          count by (job) (count_values by (job) ("shard", fabscope_shard)) != max by (job) (fabscope_shards)
          or count by (job) (fabscope_shard) != min by (job) (fabscope_shards)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The shards do not cover each port exactly once
      - alert: FabscopeSweepsLate
        expr: rate(fabscope_sweep_overruns_total[10m]) / rate(fabscope_sweeps_total[10m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} cannot hold its interval; lengthen it or add a shard'
      - alert: FabscopePortsUnread
        expr: fabscope_ports_unread / fabscope_ports_watched > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} cannot read more than 5% of its ports'
      - alert: FabscopeHistoryNotSaved
        expr: increase(fabscope_history_failures_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} cannot save its history; is its disk full?'
      - alert: FabscopeHookFailing
        expr: increase(fabscope_hook_failures_total[15m]) + increase(fabscope_hook_dropped_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The hook on {{ $labels.instance }} has failed or missed alarms
