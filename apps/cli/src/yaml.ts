import type { Json } from '@belay/core';
import { stringify } from 'yaml';

/** Text that kubectl and Helm read back as the same value: they read YAML 1.1, in which `on` is a boolean. */
export function toYaml(value: Json): string {
  return stringify(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 });
}
