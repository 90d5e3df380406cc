# SPDX-License-Identifier: GPL-2.0
#
# For "promtool test rules": each alert fires for "bad", and none for "good".
rule_files: [../../user/tlsfctl/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'tlsf_utilization_ratio{arena="bad"}', values: 0.9+0x10 }
      - { series: 'tlsf_utilization_ratio{arena="good"}', values: 0.7+0x10 }
      - { series: 'tlsf_failures_total{arena="bad",reason="full"}', values: 0+1x10 }
      - { series: 'tlsf_failures_total{arena="good",reason="full"}', values: 7+0x10 }
      - { series: 'tlsf_failures_total{arena="good",reason="injected"}', values: 0+1x10 }
      - { series: 'tlsf_misuses_total{arena="bad"}', values: 0+1x10 }
      - { series: 'tlsf_misuses_total{arena="good"}', values: 0+0x10 }
      - { series: 'tlsf_frozen{arena="bad"}', values: 1+0x10 }
      - { series: 'tlsf_frozen{arena="good"}', values: 0+0x10 }
      - { series: 'tlsf_leaked_bytes{arena="bad",module="m",id="1"}', values: 4096+0x10 }
    promql_expr_test:
      - expr: count by (arena) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{arena="bad"}', value: 5 }]
