#!/usr/bin/env node
require('./chunks.js').load('./main.cjs');
