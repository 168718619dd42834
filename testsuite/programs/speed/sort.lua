local n, a, x = tonumber(arg[1]), {}, 1
for i = 1, n do
  x = x * 48271 % 2147483647
  local j = i
  while j > 1 do
    local y = a[j - 1]
    if y <= x then break end
    a[j] = y
    j = j - 1
  end
  a[j] = x
end
print(a[n // 2 + 1])
