local n, a = tonumber(arg[1]), {}
for i = 1, n do
  a[i] = {}
  for j = 1, n do a[i][j] = (i + 2 * j - 3) % 17 end
end
local total = 0
for i = 1, n do
  local row = a[i]
  for j = 1, n do
    local element = 0
    for k = 1, n do element = element + row[k] * a[k][j] end
    total = total + element
  end
end
print(total)
