# SPDX-License-Identifier: GPL-2.0
groups:
  - name: tlsf
    rules:
      - alert: TlsfNearlyFull
        expr: tlsf_utilization_ratio > 0.8
        for: 5m
        annotations:
          summary: '{{ $labels.arena }} is {{ $value | humanizePercentage }} full'
      - alert: TlsfRequestsFail
        expr: increase(tlsf_failures_total{reason!="injected"}[10m]) > 0
        annotations:
          summary: 'Requests to {{ $labels.arena }} fail: {{ $labels.reason }}'
      - alert: TlsfMisused
        expr: increase(tlsf_misuses_total[10m]) > 0
        annotations:
          summary: 'A driver misuses {{ $labels.arena }}; dmesg names the caller'
      - alert: TlsfFrozen
        expr: tlsf_frozen == 1
        annotations:
          summary: '{{ $labels.arena }} is corrupt, and refuses every request'
      - alert: TlsfLeaked
        expr: tlsf_leaked_bytes > 0
        for: 5m
        annotations:
          summary: '{{ $labels.module }} destroyed {{ $labels.arena }} with live blocks'
