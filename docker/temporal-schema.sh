#!/bin/sh
# Creates Temporal's two databases beside the ledger, or brings them up to date. It runs at every `up`.
set -eu

prepare() {
  tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u countersign --db $1"
  $tool create
  $tool setup-schema -v 0.0
  $tool update-schema -d "/etc/temporal/schema/postgresql/v12/$2/versioned"
}

prepare temporal temporal
prepare temporal_visibility visibility
