# Belay backup, format 1. It holds values and Secrets.
# To restore: kubectl replace -f backups/released-backup_web_v2_20261231T044157Z_f910b6.yaml -n released-backup --context prod
---
{
  "apiVersion": "v1",
  "kind": "Secret",
  "metadata": {
    "name": "sh.helm.release.v1.web.v2",
    "namespace": "released-backup",
    "creationTimestamp": "2026-12-31T04:41:55Z",
    "labels": {
      "belay/writer": "v1.2.leased.deffc78b",
      "createdAt": "1798692115",
      "modifiedAt": "1798692114",
      "name": "web",
      "owner": "helm",
      "status": "pending-upgrade",
      "version": "2"
    }
  },
  "data": {
    "release": "SDRzSUFBQUFBQUFDLzRTUjNZN2FNQkNGWHlXYTNpWnNZc2d1OFdWcG9ZaHUvNWJ5azZhcVRPd1lMNDV0eFE0c1FyeDc1VkJvYjZxOXM0ODlNK2Q4Y3dKRmFnWVlEbXdESVFoVmFjQW5xRVJqM1MvS2pOUkhSZ0VEaXRGOWxLQ29uOHpqQVI0a09CMzBVSWI2dzJ5WXBqbUVJTWxyQldrdlFROVpNa3lHaVMrZ1RETFhmZTB1dG15RWNVSXJ3UENsWVlZMFF2R2dOYndobEVFSTFoSFhXc0JnbUtKQzhlajZkQTZoM0pMR2VkczFjNFFTUi96NVR5NjcxUVpDMkxQR1hwb252YmdYUXdqRWlNVk4zQ1BmUitweUIxaTFVb2JnV0cwa2Njd0MvbkZyZGhQdkxITk9LRzU3UjFKTEg2Q2JDdXZWVzdPb0Y4Y1N5ZjNtV1hQNi9INUdrR3p6ZDVwL1JWbWIxMUxObCtQRHFFNGtuWXgzNjlXMzdXZXUrWFNTYmpmTDcvZlREKzVoT2txZjh1V0xYSzgreVkrN1R1ZlZLcDdsazNHOG5tdk8rcGJUU1RZclVkWk9SK2x5dlh4Sjh0Vmo5d2ZPUDBQWUU5bDYzNWNndHR5eW1seHZsWkRYSnc5T3EwcndDemxyQ2U4eUhyUm5VUk1sS21ZZFlJaWlxRkJ2Z2lmZE5pWERnU2Q2OXg4U2hmcUxGUWY3cEZBN29TZ09SdDJnUjJJS2RkMFJMbFFRZUs0NE9MQk5vVG90T0JWWEt3WGd3cHNwNEZ5b2Z6ZUl3bTRkMXBEUysyMllaTVF5R20xSXVXc05uSDhIQUFELy95OXdwaC9UQWdBQQ=="
  },
  "type": "helm.sh/release.v1"
}
