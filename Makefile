# make run      start a broker; ARGS='--memory' passes flags
# make build    build the static binary bin/kiesel
# make test     the tests that need only Go, in every module
# make lint     gofmt, go vet and golangci-lint
# make race     the tests of `make test` under the race detector, with fewer random runs; needs a C compiler
# make soak     real clients under seeded faults, and a check of their history; SEEDS=200 from SEED=1
# make compat   the tests with other languages' clients; needs Java 17, Maven, Python 3.11, Node and kcat
# make lint-drivers   the linters and type checkers of those clients' drivers; needs the same
# make record   record Apache Kafka's replies again; FILES=fetch,produce names the scenarios
# make bench    Kiesel beside Apache Kafka and kfake; needs Linux, Java 17, Maven and 40 GB of disk. ARGS=-h lists options
# make clean    remove bin/ and the downloads in .cache/
#
# FULL=1 runs the tests at full size. TESTFLAGS='-v -run Name' goes to `go test`.

GOLANGCI_LINT_VERSION := v2.15.0
# integration/harness/kafka.go names the same releases.
KAFKA_VERSIONS := 4.4.0 3.9.2
MAVEN_COPY := org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies

MODULES := . $(patsubst %/go.mod,%,$(wildcard */go.mod))
GOLANGCI_LINT := .cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
KAFKA_POM := integration/testdata/kafka/pom.xml
KAFKA_JARS := $(KAFKA_VERSIONS:%=.cache/kafka/%/fetched)
FRAMEWORKS := integration/testdata/frameworks
FRAMEWORK_VERSION := $(firstword $(KAFKA_VERSIONS))
FRAMEWORK_LIBS := .cache/frameworks/$(FRAMEWORK_VERSION)
DRIVERS := integration/testdata/clients
VENV := .cache/clients/python
NODE_LIBS := .cache/clients/node
CLIENT_LIBS := $(VENV)/fetched $(NODE_LIBS)/fetched $(FRAMEWORK_LIBS)/fetched

# Kiesel ships without cgo, and Pebble allocates differently with it, so test what ships.
export CGO_ENABLED := 0

TIMEOUT := 10m
ifeq ($(FULL),1)
export KIESEL_TEST_FULL := 1
TIMEOUT := 2h
endif

# Go's test cache cannot see the sources of a binary that a test builds, hence -count=1.
GO_TEST = go test -count=1 -timeout $(TIMEOUT) $(TESTFLAGS)

# in_modules runs a command in every module, and fails at the end if any run failed.
in_modules = @failed=0; for module in $(MODULES); do \
	echo "== $@: $$module"; \
	(cd $$module && $(1)) || failed=1; \
	done; exit $$failed

# need stops make unless program $(1) is installed. $(2) is its Debian package.
need = @command -v $(1) >/dev/null || { \
	echo "$(1) is needed and is not on PATH. Install it (Debian: apt-get install $(2))." >&2; exit 1; }

.PHONY: build run test soak lint lint-drivers race compat record bench compat-programs clean

build:
	go build -o bin/kiesel ./cmd/kiesel

run: build
	bin/kiesel serve $(ARGS)

test:
	$(call in_modules,$(GO_TEST) ./...)
	@$(MAKE) --no-print-directory soak SEEDS=6

SEED := 1
SEEDS := 200

# The tag gives franz-go locks that let a fake clock run. A failing seed leaves its brokers' log in .cache/soak.
soak:
	@mkdir -p .cache/soak
	cd integration && go test -count=1 -timeout $$((60 + 5 * $(SEEDS)))s -run TestSeeds $(TESTFLAGS) -tags synctests \
		-artifacts -outputdir "$(CURDIR)/.cache/soak" ./soak -seed $(SEED) -seeds $(SEEDS)

race: export CGO_ENABLED := 1
race:
	$(call need,$(firstword $(shell go env CC)),gcc)
	$(call in_modules,$(GO_TEST) -race -short ./...)

lint: $(GOLANGCI_LINT)
	@unformatted=$$(find . -name '*.go' -not -path './.*' -exec gofmt -l {} +) || exit 1; \
	if [ -n "$$unformatted" ]; then echo "Run gofmt -w on:" $$unformatted >&2; exit 1; fi
	$(call in_modules,go vet -tags 'compat synctests' ./...)
	$(call in_modules,"$(CURDIR)/$(GOLANGCI_LINT)" run --config "$(CURDIR)/.golangci.yml" ./...)

lint-drivers: compat-programs $(KAFKA_JARS) $(CLIENT_LIBS)
	for version in $(KAFKA_VERSIONS); do \
		javac -Xlint:all -Werror -proc:none -d .cache/clients/java \
			-cp .cache/kafka/$$version/libs/kafka-clients-$$version.jar $(DRIVERS)/java/*.java || exit 1; \
	done
	javac -Xlint:all -Werror -proc:none -d .cache/clients/java \
		-cp '.cache/kafka/$(FRAMEWORK_VERSION)/libs/*:$(FRAMEWORK_LIBS)/libs/*' $(FRAMEWORKS)/*.java
	$(VENV)/bin/ruff check --no-cache $(DRIVERS)/python
	$(VENV)/bin/ruff format --no-cache --diff $(DRIVERS)/python
	$(VENV)/bin/mypy --cache-dir $(VENV)/mypy --config-file $(DRIVERS)/python/pyproject.toml $(DRIVERS)/python
	cd $(DRIVERS)/node && export NODE_PATH="$(CURDIR)/$(NODE_LIBS)/node_modules" && \
		"$$NODE_PATH/.bin/eslint" --max-warnings 0 . && "$$NODE_PATH/.bin/tsc" --checkJs --project .

compat: compat-programs $(KAFKA_JARS) $(CLIENT_LIBS)
	cd integration && $(GO_TEST) -tags compat ./clients ./compat/...
	cd integration && $(GO_TEST) -tags compat ./compare

record: compat-programs $(KAFKA_JARS)
	cd integration && $(GO_TEST) -tags compat ./compare -run 'TestKafka|TestPage' -record -files '$(FILES)'

bench: build $(KAFKA_JARS)
	cd bench && go run . $(ARGS)

compat-programs:
	$(call need,java,default-jdk-headless)
	$(call need,javac,default-jdk-headless)
	@java -version 2>&1 | awk -F'"' '/ version "/ { exit ($$2 + 0 < 17) }' || { \
	echo "Kafka 4 needs Java 17 or newer, and the java on PATH is older." >&2; exit 1; }
	$(call need,mvn,maven)
	$(call need,kcat,kcat)
	$(call need,python3,python3-venv)
	@python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	echo "Python 3.11 or newer is needed, with venv (Debian: apt-get install python3-venv)." >&2; exit 1; }
	$(call need,node,nodejs)
	$(call need,npm,npm)

clean:
	rm -rf bin .cache

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

# The stamp comes last, so that an interrupted download starts again.
.cache/kafka/%/fetched: $(KAFKA_POM) | compat-programs
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $(KAFKA_POM) $(MAVEN_COPY) \
		-Dkafka.version=$* -DincludeScope=runtime -DoutputDirectory="$(CURDIR)/$(@D)/libs"
	touch $@

$(FRAMEWORK_LIBS)/fetched: $(FRAMEWORKS)/pom.xml | compat-programs
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< $(MAVEN_COPY) -Dkafka.version=$(FRAMEWORK_VERSION) \
		-DincludeArtifactIds=kafka-streams,rocksdbjni -DoutputDirectory="$(CURDIR)/$(@D)/libs"
	touch $@

$(VENV)/fetched: $(DRIVERS)/python/requirements.txt | compat-programs
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(NODE_LIBS)/fetched: $(DRIVERS)/node/package.json $(DRIVERS)/node/package-lock.json | compat-programs
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@
