// Gives the packages, the lock file, the chart and the changelog's section "Unreleased" a new version.
import { nameUnreleased, sectionOf } from './changelog.js';
import { refuse } from './refuse.js';
import { setVersion } from './versions.js';

// A semantic version without a `+` part, which an image's tag cannot hold.
const versionPattern = /^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[\da-z-]+(\.[\da-z-]+)*)?$/i;

const [version = '', ...more] = process.argv.slice(2);
if (!versionPattern.test(version) || more.length > 0)
  refuse('Give one version, such as 1.2.0 or 1.2.0-rc.1: npm run release:version -- VERSION');
if (sectionOf(version) !== undefined) refuse(`CHANGELOG.md already has a section for ${version}.`);
if (!sectionOf('Unreleased'))
  refuse('CHANGELOG.md has nothing under "## Unreleased". Say there what has changed.');

setVersion(version);
nameUnreleased(version);
