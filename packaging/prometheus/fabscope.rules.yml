# Alerts for `fabscope perfmgr`. They expect its scrape job to be called "fabscope". Each keeps the
# labels of its target, and `fabric` if the daemon has a name.
groups:
  - name: fabscope-fabric
    rules:
      # perfmgr judges the fabric itself. A fault counts until 15 minutes after its end, so that one
      # between two scrapes is seen, and one that comes and goes pages once.
      - record: fabscope:alarm:pending
        expr: >-
          max without (id) (
            fabscope_alarm{severity!="info"}
            unless fabscope_alarm_acknowledged == 1
            unless (max_over_time(fabscope_alarm_active[15m]) == 0
                    and time() - fabscope_alarm_last_seen_timestamp_seconds > 15 * 60)
          )
      # Two shards may see one link. That is one alert, which either of them can acknowledge.
      - alert: FabricAlarm
        expr: >-
          (fabscope:alarm:pending unless on (job, instance) fabscope_shards > 1)
          or (max without (instance) (fabscope:alarm:pending and on (job, instance) fabscope_shards > 1)
              unless ignoring (id, instance) fabscope_alarm_acknowledged == 1)
        annotations:
          summary: >-
            {{ with $labels.fabric }}{{ . }}: {{ end }}{{ $labels.kind }}
            {{- with $labels.node }} at {{ . }} port {{ $labels.port }}{{ end }}
          description: '`fabscope console alarms` gives the evidence and what to do.'
      - alert: FabricCounterStuck
        expr: count without (instance, guid, port) (fabscope_port_saturated)
        for: 1h
        labels:
          severity: info
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}{{ $labels.counter }} is stuck at its maximum on {{ $value }} ports'
          description: Reset the counters, or let perfmgr do so with reset-counters.

  - name: fabscope-collector
    rules:
      # `up` lacks the fabric's name, so that comes from the last scrape that worked.
      - alert: FabscopeDown
        expr: >-
          (up{job="fabscope"} == 0) * on (job, instance) group_left (fabric)
            topk by (job, instance) (1, last_over_time(fabscope_sweep_timestamp_seconds[7d]))
          or on (job, instance) up{job="fabscope"} == 0
          or absent(up{job="fabscope"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}{{ or $labels.instance "The collector" }} does not answer, so its ports are not watched'
      - alert: FabscopeNotSweeping
        expr: >-
          timestamp(fabscope_sweep_timestamp_seconds) - fabscope_sweep_timestamp_seconds
          > 3 * fabscope_sweep_interval_seconds + 60
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}{{ $labels.instance }} has stopped sweeping'
      # Daemons are of one subnet if they have the same name, or none, and see the same switches.
      - record: fabscope:shard:in_subnet
        expr: fabscope_shard * on (job, instance) group_left (lowest_switch) fabscope_subnet_info
      - record: fabscope:shards:in_subnet
        expr: fabscope_shards * on (job, instance) group_left (lowest_switch) fabscope_subnet_info
      - alert: FabscopeShardsIncomplete
        expr: >-
          max without (instance) (fabscope:shards:in_subnet)
          and on (job, fabric, lowest_switch) (
            count without (shard) (count_values by (job, fabric, lowest_switch) ("shard", fabscope:shard:in_subnet))
              != max by (job, fabric, lowest_switch) (fabscope:shards:in_subnet)
            or count by (job, fabric, lowest_switch) (fabscope:shard:in_subnet)
              != min by (job, fabric, lowest_switch) (fabscope:shards:in_subnet)
          )
          unless on (job, fabric) ALERTS{alertname="FabscopeDown"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}The shards do not cover each port exactly once'
      - alert: FabscopeSweepsLate
        expr: rate(fabscope_sweep_overruns_total[10m]) / rate(fabscope_sweeps_total[10m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}{{ $labels.instance }} cannot hold its interval; lengthen it or add a shard'
      # A dead switch has its FabricAlarm, from this daemon or from another shard of its fabric.
      - alert: FabscopePortsUnread
        expr: >-
          fabscope_ports_unread / fabscope_ports_watched > 0.05
          unless on (job, instance) (
            fabscope:shard:in_subnet and on (job, fabric, lowest_switch) (
              fabscope_subnet_info and on (job, instance)
                fabscope_alarm_active{kind=~"node-unresponsive|link-missing|fabric-split", severity="critical"} == 1
            )
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}{{ $labels.instance }} cannot read more than 5% of its ports'
      - alert: FabscopePhyUnread
        expr: fabscope_phy_ports_unread / (fabscope_phy_ports_read + fabscope_phy_ports_unread) > 0.05
        for: 1h
        labels:
          severity: info
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}{{ $labels.instance }} cannot read the bit error rates of more than 5% of its ports'
          description: '`fabscope check --state-dir` gives the cause under "Not checked".'
      - alert: FabscopeHistoryNotSaved
        expr: increase(fabscope_history_failures_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}{{ $labels.instance }} cannot save its history; is its disk full?'
      - alert: FabscopeHookFailing
        expr: increase(fabscope_hook_failures_total[15m]) + increase(fabscope_hook_dropped_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ with $labels.fabric }}{{ . }}: {{ end }}The hook on {{ $labels.instance }} has failed or missed alarms'
