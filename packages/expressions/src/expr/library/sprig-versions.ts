import { satisfies, Version } from '@belay/core/semver';
import { takes, type Library } from '../call.ts';

export const sprigVersions: Library = {
  semver: takes(1, (call) => {
    call.budget.spend(10);
    return new Version(call.text(0));
  }),
  semverCompare: takes(2, (call) => {
    call.budget.spend(20 + call.text(0).length * 4);
    return satisfies(new Version(call.text(1)), call.text(0));
  }),
};
