module github.com/convaudit/convaudit/test/upstream/serve

go 1.26.8
